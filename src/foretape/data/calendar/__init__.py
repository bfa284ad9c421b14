"""When markets trade, and when their bars end."""
