"""The `wfdb` source: any folder of beat-annotated ECG records."""
