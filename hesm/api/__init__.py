"""The functions that `hesm` exports. The CLI is a thin layer over them."""
