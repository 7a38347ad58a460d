"""The GraphQL schema, derived from the operations, and the server that offers it."""
