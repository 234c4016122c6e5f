typedef float real;

typedef struct {
    float2 position;
    float2 velocity;
    real mass;
} Particle;

typedef struct {
    float2 gravity;
    real drag;
} World;

// Moves each particle on by `dt` seconds, in place.
__kernel void advance(__global Particle *particles, World world, real dt)
{
    size_t i = get_global_id(0);
    Particle p = particles[i];
    p.velocity += (world.gravity - world.drag / p.mass * p.velocity) * dt;
    p.position += p.velocity * dt;
    particles[i] = p;
}
