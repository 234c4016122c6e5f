"""What this machine has and lacks, with the fix for each gap."""
