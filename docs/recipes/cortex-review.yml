name: Cortex review
on: pull_request

permissions:
  contents: read

jobs:
  review:
    # A pull request from a fork or from Dependabot gets no secrets, so it could not reach the daemon.
    if: >-
      github.event.pull_request.head.repo.full_name == github.repository &&
      github.event.pull_request.user.login != 'dependabot[bot]' && github.actor != 'dependabot[bot]'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: astral-sh/setup-uv@v6
      - name: Install Cortex
        env:
          SOURCE: ${{ vars.CORTEX_SOURCE }}
        run: uv tool install "$SOURCE"
      - name: Review
        shell: bash
        env:
          CORTEX_SERVER: ${{ vars.CORTEX_SERVER }}
          CORTEX_TOKEN: ${{ secrets.CORTEX_TOKEN }}
          BASE: ${{ github.event.pull_request.base.sha }}
          HEAD: ${{ github.event.pull_request.head.sha }}
        run: cortex review "$BASE..$HEAD" --check >> "$GITHUB_STEP_SUMMARY"
