"""Datasets: how tables come in, change, and become the frames that models see."""
