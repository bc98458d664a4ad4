"""The document model: Markdown as blocks with their context, as chunks, and as what a note says about itself."""
