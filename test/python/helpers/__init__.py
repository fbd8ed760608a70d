"""What the tests share: inputs, oracles, assertions and mocks."""
