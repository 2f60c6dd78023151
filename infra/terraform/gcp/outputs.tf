output "site" {
  description = "The site's entry under \"sites:\" in safeaudit.yaml, on one line."
  value = jsonencode({
    cloud    = "gcp"
    region   = var.region
    tagStore = local.tag_store
    prover   = local.url
    serves   = { for name, served in local.served : name => { location = served.location, tagStore = served.tagStore } }
    federation = {
      provider       = google_iam_workload_identity_pool_provider.aws.name
      serviceAccount = google_service_account.caller.email
    }
  })
}

output "prover_service_account" {
  description = "The identity that reads the data."
  value       = google_service_account.prover.email
}
