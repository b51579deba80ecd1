"""What tests share. The benchmarks use it too."""
