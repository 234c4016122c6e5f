"""What runs inside a worker: a run's data, its launches and its checks."""
