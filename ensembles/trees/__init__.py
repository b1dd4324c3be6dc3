"""Trees as arrays: growing them, walking them, looking at them; and the plain grower."""
