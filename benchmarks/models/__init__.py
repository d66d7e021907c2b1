"""Public architectures with seeded weights. They measure speed and agreement, not accuracy."""
