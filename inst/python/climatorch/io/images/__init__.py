"""Finding and decoding images. Pillow and tifffile are optional, and imported when used."""
