"""Acts on the core's decisions. Other packages use only `facade`, `views` and `offline`."""
