/* Prints the elements that a strided update brings back. Fails where no device has memory of its own. */
int printf(const char *, ...);

int main(void) {
    int a[16] = {0}, shared;
#pragma omp target data map(to : a)
    {
#pragma omp target
        for (int i = 0; i < 16; i++)
            a[i] = 1;
        shared = a[0];
#pragma omp target update from(a[1 : 3 : 2])
    }
    for (int i = 0; i < 16; i++)
        if (a[i])
            printf("%d ", i);
    return shared;
}
