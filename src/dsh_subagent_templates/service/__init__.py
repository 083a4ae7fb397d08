"""Acts on the core's decisions, through the store and the host. Other packages use only `facade` and `views`."""
