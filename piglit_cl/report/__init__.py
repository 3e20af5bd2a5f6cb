"""Console, HTML, JUnit and CSV reports of results."""
