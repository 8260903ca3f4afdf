"""What the rest of the package shares: annotations, errors, and the means to extend and to publish."""
