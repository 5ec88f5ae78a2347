"""From a file as it was saved to positions in the spec's domains. `release.reading.table` is the way in.

`formats` opens any source as a `Sheet` of text, with a module for each format. `ids`, `categories`,
`numerals` and `dates` then give that text its meaning, in one way for every format, and note faults in
`Problems`. `draft` writes a spec to fill in, from files' headings alone.
"""
