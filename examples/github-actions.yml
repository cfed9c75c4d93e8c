# The release walk-through as a GitHub Actions job. Copy it to .github/workflows/.
# It expects train.py to write model.joblib, and the requirements in [tool.reportgen]:
#
#   [tool.reportgen]
#   name = "fraude"
#   target = "fraude"
#   require = ["recall>=0.85", "precision>=0.6"]
name: evaluate
on:
  push:
    tags: ["v*"]
permissions:
  contents: write
jobs:
  evaluate:
    runs-on: ubuntu-latest
    env:
      VERSION: ${{ github.ref_name }}
      BRANCH: ${{ github.event.repository.default_branch }}
    steps:
      - uses: actions/checkout@v4
      # The archive and the card live on the default branch, which may be ahead of the tag.
      - uses: actions/checkout@v4
        with:
          ref: ${{ env.BRANCH }}
          path: published
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        run: |
          sudo apt-get update && sudo apt-get install -y libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0
          pip install -r requirements.txt  # with reportgen among them, by its git URL
      - name: Train
        run: python train.py
      - name: Report, archive and gate
        run: |
          reportgen evaluate data/test.csv --model model.joblib --train data/train.csv \
            --version "$VERSION" --archive published/informes -o summary.md
      - name: Compare with the previous version
        run: |
          # The index lists the versions in their order, with v2.0rc1 before v2.0.
          previous=$(grep -o 'href="[^"/]*/report.html"' published/informes/fraude/index.html | cut -d'"' -f2 | cut -d/ -f1 |
            uniq | grep -x -F -B1 "$VERSION" | sed '$d')
          if [ -n "$previous" ]; then
            reportgen compare "published/informes/fraude/$previous" "published/informes/fraude/$VERSION" \
              --fail-if-worse -o comparison.md
          fi
      - name: Update the model card
        run: reportgen card "published/informes/fraude/$VERSION" published/README.md
      - name: Keep the archive and the card
        working-directory: published
        run: |
          reportgen verify informes
          git config user.name ci && git config user.email ci@users.noreply.github.com
          git add informes README.md evaluation.pdf
          git commit -m "Evaluate $VERSION"
          git pull --rebase origin "$BRANCH"
          git push origin "HEAD:$BRANCH"
      - name: Show the results, whatever they were
        if: always()
        run: cat summary.md comparison.md >> "$GITHUB_STEP_SUMMARY" 2>/dev/null || true
