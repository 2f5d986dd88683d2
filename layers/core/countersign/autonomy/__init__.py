"""How an agent earns authority: shadow runs, profiles and promotions."""
