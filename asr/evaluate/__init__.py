"""Word alignment, error rates and the quality of confidences. Rates are percentages."""
