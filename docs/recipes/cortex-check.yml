name: Cortex check
on: pull_request

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      # It leaves its read-only token in the clone, with which Cortex fetches the ref.
      - uses: actions/checkout@v5
      - uses: astral-sh/setup-uv@v6
      - name: Install Cortex
        env:
          SOURCE: ${{ vars.CORTEX_SOURCE }}
        run: uv tool install --no-config "$SOURCE"
      - name: Check
        shell: bash
        env:
          CORTEX_EMBED_MODEL: none
          BASE: ${{ github.event.pull_request.base.sha }}
          HEAD: ${{ github.event.pull_request.head.sha }}
        run: |
          if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
            git fetch --quiet --unshallow origin "$BASE" "$HEAD"
          fi
          # The base says which project and ref these are, and which rules bind. The pull request does not.
          git checkout --quiet --detach "$BASE"
          if [ ! -f .cortex-sharing.yml ]; then
            echo "The base shares no memories yet, so nothing is checked."
            exit 0
          fi
          cortex sync
          if ! cortex status --json | grep '"has_ref": true' > /dev/null; then
            echo "The shared memories could not be fetched, so no rule can be checked."
            exit 1
          fi
          cortex review "$BASE..$HEAD" >> "$GITHUB_STEP_SUMMARY"
          git checkout --quiet --detach "$HEAD"
          rm -f .cortex.yml
          if [ -n "$(git ls-tree "$BASE" .cortex.yml)" ]; then
            git checkout --quiet "$BASE" -- .cortex.yml
          fi
          cortex check --base "$BASE" --strict
