# Sends what the notebook `news` has queued, and fails if its job did not really run.
# Copy it to .github/workflows/ in the repository that holds _notebooks/news.
name: Deliver the briefing

on:
  schedule:
    - cron: "30 22 * * *" # half an hour after the job, in UTC
  workflow_dispatch:

permissions:
  contents: write # to record on the state branch what was sent

concurrency: notebook-deliver

jobs:
  deliver:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    environment: mail # holds the secrets; allow only main to use it, so that the job's branches cannot
    steps:
      - uses: actions/checkout@v4
      - name: Send
        run: python3 tools/teamrecall/run.py notebook deliver news
        env:
          TEAMRECALL_SMTP_URL: ${{ secrets.SMTP_URL }}
          TEAMRECALL_MAIL_FROM: ${{ secrets.MAIL_FROM }}
          TEAMRECALL_MAIL_TO: ${{ secrets.MAIL_TO }}
      - name: Check
        if: ${{ !cancelled() }}
        run: python3 tools/teamrecall/run.py notebook check news
