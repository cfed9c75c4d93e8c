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
          echo "PREVIOUS=$(find informes/fraude -mindepth 1 -maxdepth 1 -type d -name 'v*' | sort -V | tail -n 1)" >> "$GITHUB_ENV"
          reportgen evaluate data/test.csv --model model.joblib --train data/train.csv \
            --version "$VERSION" --archive informes -o summary.md
      - name: Compare with the previous version
        if: env.PREVIOUS != ''
        run: reportgen compare "$PREVIOUS" "informes/fraude/$VERSION" --fail-if-worse -o comparison.md
      - name: Update the model card
        run: reportgen card "informes/fraude/$VERSION" README.md
      - name: Keep the archive and the card
        run: |
          reportgen verify informes
          git add informes README.md evaluation.pdf
          git -c user.name=ci -c user.email=ci@users.noreply.github.com commit -m "Evaluate $VERSION"
          git push origin "HEAD:$BRANCH"
      - name: Show the results, whatever they were
        if: always()
        run: cat summary.md comparison.md >> "$GITHUB_STEP_SUMMARY" 2>/dev/null || true
