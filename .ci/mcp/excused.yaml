# The scenarios and checks of MCP's conformance suite that do not apply. One that starts to pass fails CI too.
# The suite's own extensions (tasks and skills) belong to no revision, and are not run.
server:
  # The server declares only tools. It has no prompts, resources or completions.
  - completion-complete
  - prompts-list
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-with-image
  - prompts-get-embedded-resource
  - resources-list
  - resources-read-text
  - resources-read-binary
  - resources-templates-read
  - resources-subscribe
  - resources-unsubscribe
  - sep-2164-resource-not-found
  - input-required-result-non-tool-request
  - caching:sep-2549-prompts-list-caching-hints
  - caching:sep-2549-resources-list-caching-hints
  - caching:sep-2549-resources-templates-list-caching-hints

  # It sends no logs and no progress, because an answer leaves Lambda whole.
  - logging-set-level
  - tools-call-with-logging
  - tools-call-with-progress
  - server-stateless:sep-2575-server-no-log-without-loglevel
  - server-stateless:sep-2575-http-server-no-independent-requests-on-stream

  # A tool's result is JSON, never an image, a sound or a resource.
  - tools-call-image
  - tools-call-audio
  - tools-call-embedded-resource
  - tools-call-mixed-content

  # These need a tool that asks the client for a form, a model's reply or its roots. The server asks only to open a
  # link, and requires no capability. test_clients.py and tests/api/mcp/ cover that exchange.
  - tools-call-elicitation
  - tools-call-sampling
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
  - input-required-result-basic-elicitation
  - input-required-result-basic-sampling
  - input-required-result-basic-list-roots
  - input-required-result-capability-check
  - input-required-result-ignore-extra-params
  - input-required-result-missing-input-response
  - input-required-result-multi-round
  - input-required-result-multiple-input-requests
  - input-required-result-request-state
  - input-required-result-result-type
  - input-required-result-tampered-state
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400

  # These need a tool with a hand-written schema, or one whose arguments travel in headers too.
  - json-schema-2020-12
  - http-custom-header-server-validation
