"""The JSON's types once more, as classes with attributes. They are generated, and only type checkers import them."""
