"""The base learners. In each folder `model` predicts, and `train` is loaded only by a fit."""
