"""The queue, the workers that take jobs from it, and the process in which they fit."""
