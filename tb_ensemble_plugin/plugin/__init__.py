"""TensorBoard's side: the loader, its flags and the routes."""
