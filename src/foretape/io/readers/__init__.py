"""How files and objects become bars: bytes, then cells, then a `RawTable`, then its `Layout`, then a panel."""
