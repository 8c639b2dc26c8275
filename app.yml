# The GitHub App's manifest. `errand setup` adds the addresses, and makes the name one that is free on GitHub.
name: Errand
description: Works on labelled issues in a sandbox and opens pull requests with a signed proof.
public: false

# There is no workflows permission, so GitHub itself refuses a push that changes .github/workflows.
default_permissions:
  actions: read # the log of a failing CI job
  checks: write # the "Errand proof" check run; CI results
  contents: write # clone; push errand/ branches and proofs; mark a draft ready
  issues: write # comments, reactions and labels
  metadata: read # who has write access; branch rules
  pull_requests: write # pull requests, reviews and replies
  statuses: read # CI that reports commit statuses

# Every App gets the installation events; GitHub rejects a manifest that lists them.
default_events:
  - check_run # CI failed
  - issue_comment # commands and answers
  - issues # labelled, unlabelled, closed
  - pull_request # labelled, pushed to, closed
  - pull_request_review # changes requested
  - push # a base branch moved
  - status # CI failed
