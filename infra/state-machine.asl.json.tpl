{
  "Comment": "Seals what is new in one dataset, then audits it. Plans and results travel through the home bucket.",
  "StartAt": "Begin",
  "States": {
    "Begin": {
      "Type": "Task",
      "Resource": "${auditor}",
      "Parameters": { "action": "begin", "execution.$": "$$.Execution.Id", "input.$": "$" },
      "Retry": ${retry},
      "Next": "What next?"
    },
    "What next?": {
      "Type": "Choice",
      "Choices": [
        { "Variable": "$.next", "StringEquals": "seal", "Next": "Advance seal" },
        { "Variable": "$.next", "StringEquals": "seal-shards", "Next": "Seal shards" },
        { "Variable": "$.next", "StringEquals": "audit", "Next": "Advance audit" },
        { "Variable": "$.next", "StringEquals": "audit-shards", "Next": "Audit shards" },
        { "Variable": "$.next", "StringEquals": "repair", "Next": "Repair" },
        { "Variable": "$.next", "StringEquals": "done", "Next": "Done" }
      ],
      "Default": "Failed"
    },
    "Advance seal": {
      "Type": "Task",
      "Comment": "What is sealed is audited even when sealing fails",
      "Resource": "${sealer}",
      "Parameters": { "action": "advance", "state.$": "$" },
      "Retry": ${retry},
      "Catch": [{ "ErrorEquals": ["States.ALL"], "ResultPath": "$.sealError", "Next": "Advance audit" }],
      "Next": "What next?"
    },
    "Seal shards": {
      "Type": "Map",
      "Label": "seal",
      "MaxConcurrency": ${concurrency},
      "ItemReader": {
        "Resource": "arn:${partition}:states:::s3:getObject",
        "ReaderConfig": { "InputType": "JSON" },
        "Parameters": { "Bucket.$": "$.manifest.bucket", "Key.$": "$.manifest.key" }
      },
      "ItemProcessor": {
        "ProcessorConfig": { "Mode": "DISTRIBUTED", "ExecutionType": "STANDARD" },
        "StartAt": "Seal step",
        "States": {
          "Seal step": {
            "Type": "Task",
            "Comment": "A step that fails leaves no result, which the next advance notices",
            "Resource": "${sealer}",
            "Retry": ${retry},
            "Catch": [{ "ErrorEquals": ["States.ALL"], "Next": "Seal shard over" }],
            "Next": "More to seal?"
          },
          "More to seal?": {
            "Type": "Choice",
            "Choices": [{ "Variable": "$.again", "BooleanEquals": true, "Next": "Seal step" }],
            "Default": "Seal shard over"
          },
          "Seal shard over": { "Type": "Pass", "Result": {}, "End": true }
        }
      },
      "ResultPath": null,
      "Catch": [{ "ErrorEquals": ["States.ALL"], "ResultPath": null, "Next": "Advance seal" }],
      "Next": "Advance seal"
    },
    "Advance audit": {
      "Type": "Task",
      "Resource": "${auditor}",
      "Parameters": { "action": "advance", "state.$": "$" },
      "Retry": ${retry},
      "Catch": [{ "ErrorEquals": ["States.ALL"], "ResultPath": "$.auditError", "Next": "Abort" }],
      "Next": "What next?"
    },
    "Audit shards": {
      "Type": "Map",
      "Label": "audit",
      "MaxConcurrency": ${concurrency},
      "ItemReader": {
        "Resource": "arn:${partition}:states:::s3:getObject",
        "ReaderConfig": { "InputType": "JSON" },
        "Parameters": { "Bucket.$": "$.manifest.bucket", "Key.$": "$.manifest.key" }
      },
      "ItemProcessor": {
        "ProcessorConfig": { "Mode": "DISTRIBUTED", "ExecutionType": "STANDARD" },
        "StartAt": "Audit step",
        "States": {
          "Audit step": {
            "Type": "Task",
            "Comment": "A step that fails leaves no result, which the next advance notices",
            "Resource": "${auditor}",
            "Retry": ${retry},
            "Catch": [{ "ErrorEquals": ["States.ALL"], "Next": "Audit shard over" }],
            "Next": "More to audit?"
          },
          "More to audit?": {
            "Type": "Choice",
            "Choices": [{ "Variable": "$.again", "BooleanEquals": true, "Next": "Audit step" }],
            "Default": "Audit shard over"
          },
          "Audit shard over": { "Type": "Pass", "Result": {}, "End": true }
        }
      },
      "ResultPath": null,
      "Catch": [{ "ErrorEquals": ["States.ALL"], "ResultPath": null, "Next": "Advance audit" }],
      "Next": "Advance audit"
    },
    "Repair": {
      "Type": "Task",
      "Comment": "What was rebuilt is audited even when the repair fails",
      "Resource": "${repairer}",
      "Parameters": { "action": "repair", "state.$": "$" },
      "Retry": ${retryOnce},
      "Catch": [{ "ErrorEquals": ["States.ALL"], "ResultPath": "$.repairError", "Next": "Advance audit" }],
      "Next": "What next?"
    },
    "Abort": {
      "Type": "Task",
      "Resource": "${auditor}",
      "Parameters": { "action": "abort", "state.$": "$" },
      "ResultPath": null,
      "Retry": ${retry},
      "Catch": [{ "ErrorEquals": ["States.ALL"], "ResultPath": null, "Next": "Aborted" }],
      "Next": "Aborted"
    },
    "Aborted": { "Type": "Fail", "Error": "SafeAudit.AuditFailed", "CausePath": "$.auditError.Cause" },
    "Failed": { "Type": "Fail", "Error": "SafeAudit.RunFailed", "CausePath": "$.failure" },
    "Done": { "Type": "Succeed" }
  }
}
