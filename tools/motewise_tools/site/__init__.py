"""What the commands do with a site: set it up, examine it, label it, export it and back it up."""
