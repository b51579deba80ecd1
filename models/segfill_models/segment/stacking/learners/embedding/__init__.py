"""Three readings of a pretrained sentence embedding."""
