"""The latent-segment regression: each segment shifts a numeric outcome."""
