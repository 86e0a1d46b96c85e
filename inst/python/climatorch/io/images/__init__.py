"""Finding and decoding images. Pillow and rasterio are optional, and imported when used."""
