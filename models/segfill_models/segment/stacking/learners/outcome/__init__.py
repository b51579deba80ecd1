"""The latent-segment regression as a base learner."""
