"""What needs a person's decision, from every part of the product, as one queue."""
