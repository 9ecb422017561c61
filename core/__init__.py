"""What every stage needs: errors, limits, the Report, and reading and writing bytes."""
