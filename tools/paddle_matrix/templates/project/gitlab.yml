# Plans the matrix, then runs it as a child pipeline that ends in the grid and the sign-off.
# GitLab keeps schedules outside this file. For a nightly run, add one for the default branch under
# Build > Pipeline schedules; every job here runs for it.
variables:
  PADDLE_MATRIX_SOURCE: "@SOURCE@"
  # Patterns, with spaces between them.
  PADDLE_MATRIX_CELLS: matrix
  # Devices for which you have runners with the tag in matrix.toml, as in "cuda,xpu".
  PADDLE_MATRIX_DEVICES: ""
  PADDLE_MATRIX_POLICY: cpu

plan:
  stage: build
  image: python:3.11
  script:
    - python -m pip install "$PADDLE_MATRIX_SOURCE"
    - mkdir -p .paddle-matrix
    # Other branches and merge requests run the matrix's quick plan. A schedule resolves anew.
    - |
      how=
      case "$CI_PIPELINE_SOURCE:${CI_COMMIT_BRANCH:-}" in
        schedule:*) how=--refresh ;;
        push: | "push:$CI_DEFAULT_BRANCH") ;;
        push:* | merge_request_event:*) how=--quick ;;
      esac
    - >-
      paddle-matrix plan --ci gitlab "$PADDLE_MATRIX_CELLS" $how
      --hosted-only --enable "$PADDLE_MATRIX_DEVICES" > .paddle-matrix/pipeline.yml
  artifacts:
    paths: [.paddle-matrix/pipeline.yml]

paddle-matrix:
  stage: test
  trigger:
    include:
      - artifact: .paddle-matrix/pipeline.yml
        job: plan
    strategy: depend
    forward:
      pipeline_variables: true
