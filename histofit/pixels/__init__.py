"""Image → the pixels that are counted: channels, frames and regions, and their classes."""
