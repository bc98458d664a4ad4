"""The embedder and the reranker: downloading, converting and running them."""
