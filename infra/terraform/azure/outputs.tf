output "site" {
  description = "The site's entry under \"sites:\" in safeaudit.yaml, on one line."
  value = jsonencode({
    cloud    = "azure"
    region   = var.region
    tagStore = local.tag_store
    prover   = "https://${azurerm_function_app_flex_consumption.prover.default_hostname}"
    serves   = { for name, served in local.served : name => { location = served.location, tagStore = served.tagStore } }
    federation = {
      tenantId = local.tenant_id
      clientId = azurerm_user_assigned_identity.caller.client_id
      audience = azuread_application.prover.client_id
    }
  })
}

output "prover_principal_id" {
  description = "The identity that reads the data."
  value       = azurerm_user_assigned_identity.prover.principal_id
}
