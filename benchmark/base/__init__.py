"""What every layer uses: errors, options, messages, digests and fingerprints."""
