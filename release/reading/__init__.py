"""From a file as it was saved to positions in the spec's domains. `release.reading.table` is the way in.

`formats` opens any source as a `Sheet` of text, with `delimited`, `workbook` or `frames`. `ids`, `categories`
and `numerals` then give that text its meaning, in one way for every format, and note faults in `Problems`.
"""
