"""REST routes of shadow runs, profiles and promotions."""
