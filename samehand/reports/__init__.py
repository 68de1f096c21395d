"""Results for people: drawings, HTML reports and exports."""
