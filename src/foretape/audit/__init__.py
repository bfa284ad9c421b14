"""The laws, as checks of foretape's parts and of a user's own."""
