"""The accelerated failure time model for censored lifetimes: log T = x b + sigma W."""
