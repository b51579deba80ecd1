"""What a column means, for every kind of model: its type, its labels and their provenance."""
