"""The three steps (analyse, link, render), their cache and the workers that run them."""
